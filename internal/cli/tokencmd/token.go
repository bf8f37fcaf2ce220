// Package tokencmd is `geminga token`, which makes keys and JWTs without a node.
// It is a part of the command line and no API.
package tokencmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/identity"
)

// New returns the command.
func New() *cobra.Command {
	cmd := cli.Group("token", "Make keys, and tokens that prove a role")
	cmd.Aliases = []string{"tokens"}
	cmd.AddCommand(newSecretKey(), newKeyPair(), newCreate(), newShow())
	return cmd
}

func newCreate() *cobra.Command {
	var (
		secretFile, privateFile, lifetime string
		claims                            jwt.RegisteredClaims
	)
	cmd := &cobra.Command{
		Use: "create --subject ROLE (--secret-key FILE | --private-key FILE)", Short: "Print a token for a role", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := auth.CheckRole(claims.Subject); err != nil {
				return cli.Usage("--subject: %v", err)
			}
			if (secretFile == "") == (privateFile == "") {
				return cli.Usage("want either --secret-key or --private-key")
			}
			claims.IssuedAt = jwt.NewNumericDate(time.Now())
			if cmd.Flags().Changed("expiry-time") {
				span, err := parseLifetime(lifetime)
				if err != nil {
					return err
				}
				claims.ExpiresAt = jwt.NewNumericDate(time.Now().Add(span))
			}
			method, key, err := signingKey(secretFile, privateFile)
			if err != nil {
				return err
			}
			token, err := jwt.NewWithClaims(method, claims).SignedString(key)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&claims.Subject, "subject", "s", "", "the `ROLE` that the token proves")
	flags.StringVar(&secretFile, "secret-key", "", "sign with the secret in `FILE`")
	flags.StringVar(&privateFile, "private-key", "", "sign with the private key in `FILE`, in PEM or DER")
	flags.StringVarP(&lifetime, "expiry-time", "e", "", "how long the token is good, such as 12h or 30d; by default for ever")
	flags.StringVar(&claims.Issuer, "issuer", "", "the token's iss")
	flags.StringSliceVar((*[]string)(&claims.Audience), "audience", nil, "the token's aud")
	return cmd
}

// parseLifetime takes Go's durations, and Pulsar's days, weeks and years.
func parseLifetime(text string) (time.Duration, error) {
	const day, longest = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	span, _ := time.ParseDuration(text) // It is zero after an error.
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day, "y": 365 * day} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			if n, err := strconv.ParseUint(digits, 10, 16); err == nil && time.Duration(n) <= longest/unit {
				span = time.Duration(n) * unit
			}
		}
	}
	if span < time.Second || span > longest {
		return 0, cli.Usage("--expiry-time is %q: want 1s to 100y, in s, m, h, d, w or y", text)
	}
	return span, nil
}

func newShow() *cobra.Command {
	return &cobra.Command{
		Use: "show", Short: "Print what the token on standard input claims, without checking it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), identity.MaxCredentials))
			if err != nil {
				return err
			}
			token, _, err := jwt.NewParser(jwt.WithJSONNumber()).ParseUnverified(strings.TrimSpace(string(text)), jwt.MapClaims{})
			if err != nil {
				return errors.New("standard input is no JWT; want three parts with dots between them")
			}
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			return out.Encode(struct {
				Header map[string]any `json:"header"`
				Claims jwt.Claims     `json:"claims"`
			}{token.Header, token.Claims})
		},
	}
}

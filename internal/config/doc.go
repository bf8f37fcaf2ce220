// Package config owns a node's settings: their types, their defaults, where
// they are read from and which values are allowed.
//
// [Load] layers a YAML file, GEMINGA_* environment variables and command-line
// flags over [Default], later sources winning, and decodes the result once. A
// program that embeds a node starts from [Default] and sets fields instead.
// Either way [Config.Validate] has the last word, so the rest of the broker
// trusts a Config without checking it again.
//
// Config is offered to programs as geminga.Config, with every exported field and
// method that it leads to. So what only the node needs of it is a function here.
//
// Nothing is guessed: an unknown or repeated key, a number without its unit
// and a setting that this version cannot honour are all errors that name the
// key.
package config

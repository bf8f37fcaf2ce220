// Package broker is what the gateway and the admin API share: it turns a name
// into a running topic, and does what spans several topics. Its functions wait,
// so actors call them through kit.Go. It is a part of the node and no API.
package broker

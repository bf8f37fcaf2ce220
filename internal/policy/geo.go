package policy

// MaxClusters is the most clusters that a policy can name, and that one can know.
const MaxClusters = 100

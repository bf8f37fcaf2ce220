package sturdy

import "time"

// ChunkPatience is for a consumer's ExpireTimeOfIncompleteChunk. That long after a
// message's first chunk, the client acks those that it has, and so loses the message.
// A slow consumer's permits can run out between two chunks, so the client's own minute
// is too short. It keeps a goroutine that long for each such message, so a day is too long.
const ChunkPatience = time.Hour

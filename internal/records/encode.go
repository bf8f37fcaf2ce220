package records

// A Record is any of this package's messages.
type Record interface{ MarshalVT() ([]byte, error) }

// Encode returns a record's stored form. The generated encoders cannot fail.
func Encode(r Record) []byte {
	data, err := r.MarshalVT()
	if err != nil {
		panic(err)
	}
	return data
}

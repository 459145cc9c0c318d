module stuck

go 1.22

module mooring.test/naming

go 1.26.0

module mooring.test/apiproxy

go 1.26.0

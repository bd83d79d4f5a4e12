version: "2"
run:
  tests: true
linters:
  default: standard

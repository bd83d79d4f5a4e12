package backups

import (
	"errors"
	"os"
	"regexp"
	"strings"
)

const redacted = "REDACTED"

// The providers' libraries quote URLs, connection strings and the output of credential helpers in their errors.
var (
	userInURL      = regexp.MustCompile(`://[^\s"?]*@`)
	queryOfURL     = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*[^\s":]`)
	secretSetting  = regexp.MustCompile(`(?i)(\w*(?:secret|token|password|signature|credential|key|sig)\w*(?:=|\\?"\s*:\s*\\?"))[^\s"\\;&]+`)
	secretVariable = regexp.MustCompile(`^(AWS|AZURE|GOOGLE)_\w*(KEY|KEY_ID|SECRET|TOKEN|PASSWORD|CONNECTION_STRING)$`)
)

// minSecretBytes keeps a dummy value, such as "x", from blotting out a whole message.
const minSecretBytes = 6

// Redact returns text without what may be a credential: the user and query of each URL, each
// setting that is named like a secret, and the values of the providers' secret environment variables.
func Redact(text string) string {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if secretVariable.MatchString(name) && len(value) >= minSecretBytes {
			text = strings.ReplaceAll(text, value, redacted)
		}
	}
	text = queryOfURL.ReplaceAllString(text, "$1")
	text = userInURL.ReplaceAllString(text, "://"+redacted+"@")
	return secretSetting.ReplaceAllString(text, "${1}"+redacted)
}

// redactError is deferred by each exported function that calls a driver.
func redactError(err *error) {
	if *err == nil {
		return
	}
	original := *err
	*err = &redactedError{Redact(original.Error()), func(target error) bool { return errors.Is(original, target) }}
}

// redactedError matches what the original error does, but gives a logger no way to print it.
type redactedError struct {
	message string
	is      func(error) bool
}

func (e *redactedError) Error() string        { return e.message }
func (e *redactedError) Is(target error) bool { return e.is(target) }

package dispatch

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

//go:embed letter.txt
var letterText string

var letterTemplate = template.Must(template.New("letter").Funcs(template.FuncMap{
	"quote": quote,
	"time":  func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
}).Parse(letterText))

// write puts a notice into words.
func (m *mailer) write(ctx context.Context, notice *domain.Notice) (letter, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	outage, err := m.ledger.ReadOutage(ctx, notice)
	if err != nil {
		return letter{}, err
	}
	var body strings.Builder
	err = letterTemplate.Execute(&body, struct {
		*domain.Notice
		projections.Outage
		PublicURL string
		Gone      bool
	}{notice, outage, m.publicURL, notice.Disabled == domain.DisabledGone})

	news := "is failing"
	if notice.Disabled != "" {
		news = "was disabled"
	}
	subject := fmt.Sprintf("A %s webhook endpoint of %s %s", notice.Mode, notice.Org, news)
	return letter{id: notice.ID, to: notice.To, subject: subject, body: body.String()}, err
}

// quote marks each line of a receiver's words, so that none can pass for Hooklog's own.
func quote(text string) string {
	lines := strings.FieldsFunc(domain.Readable(text), func(r rune) bool { return !unicode.IsGraphic(r) && r != '\t' })
	return "> " + strings.Join(lines, "\n> ")
}

// Package report renders measurements as one self-contained HTML page: no
// script, and nothing loaded from elsewhere. A Page is a plain value made of
// sections of blocks: text, tables, findings and charts drawn as inline SVG.
// Charts can also stand alone as an Image, and tables as text or Markdown.
// Every string is shown as text, never as markup.
package report

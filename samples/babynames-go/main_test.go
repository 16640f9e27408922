package main

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/millrace-data/millrace/dlt"
	"github.com/millrace-data/millrace/dlt/dlttest"
)

func TestCases(t *testing.T) { dlttest.Run(t, ".", declare) }

func TestDownload(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir("data")))
	defer server.Close()
	for _, url := range []string{"", server.URL + "/babynames.csv"} {
		r := dlttest.Open(t, declare, dlt.Options{Path: ".", Conf: map[string]string{"url": url}})
		if _, err := r.Update(t.Context(), dlt.Update{}); err != nil {
			t.Fatal(err)
		}
		names, err := dlt.Query[string](t.Context(), r, "SELECT first_name FROM top_baby_names ORDER BY total_count DESC LIMIT 2")
		if !slices.Equal(names, []string{"Cleo", "Ada"}) {
			t.Errorf("from %q got %q, %v", url, names, err)
		}
	}
}

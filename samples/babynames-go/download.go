package main

import (
	"context"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

//go:embed data/babynames.csv
var madeUpNames string

var header = []string{"Year", "First Name", "County", "Sex", "Count"}

// babyName is a row of the source. Its fields are the columns year, first_name, county, sex and count.
type babyName struct {
	Year        int
	FirstName   *string
	County, Sex string
	Count       int
}

// download yields the rows of the CSV file at a URL, or the made-up ones if there is none.
func download(ctx context.Context, url string, yield func(babyName) error) error {
	if url == "" {
		return readNames(strings.NewReader(madeUpNames), yield)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return readNames(response.Body, yield)
}

func readNames(file io.Reader, yield func(babyName) error) error {
	lines := csv.NewReader(file)
	if first, err := lines.Read(); err != nil || !slices.Equal(first, header) {
		return errors.Join(fmt.Errorf("the header is %q, and not %q", first, header), err)
	}
	for {
		cells, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		year, yearErr := strconv.Atoi(cells[0])
		count, countErr := strconv.Atoi(cells[4])
		if err := errors.Join(yearErr, countErr); err != nil {
			return err
		}
		row := babyName{Year: year, County: cells[2], Sex: cells[3], Count: count}
		if cells[1] != "" {
			row.FirstName = &cells[1]
		}
		if err := yield(row); err != nil {
			return err
		}
	}
}

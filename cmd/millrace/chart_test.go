package main

import (
	"flag"
	"fmt"
	"strings"
)

var chartFile = flag.String("chart", "", "the SVG file in which BenchmarkWorkloads draws its times")

type chartGroup struct {
	name string
	timings
}

// drawChart gives each workload a scale of its own, on which its slowest side fills the width.
func drawChart(groups []chartGroup) string {
	const left, longest, rowHeight, gap = 210, 440, 22, 14
	var body strings.Builder
	y := gap
	for _, group := range groups {
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y+14, group.name)
		for _, bar := range []struct {
			name, colour string
			seconds      float64
		}{{"Millrace", "#1f6feb", group.ours}, {"DuckDB script", "#8c959f", group.plain}, {"Spark pipelines", "#d0d7de", group.sparks}} {
			if bar.seconds == 0 {
				continue
			}
			width := max(1, longest*bar.seconds/max(group.ours, group.plain, group.sparks))
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, bar.name)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, left, y, width, rowHeight-4, bar.colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%.3g s</text>`+"\n", left+width+6, y+14, bar.seconds)
			y += rowHeight
		}
		y += gap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Seconds for a first update of each workload</title>
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, y, body.String())
}

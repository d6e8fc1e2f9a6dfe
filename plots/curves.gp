# Draws one figure of one or more panels from the CSV files in the current folder:
#
#   gnuplot -c curves.gp svg|png|text WIDTH HEIGHT KEY_HEIGHT COLUMNS BAND_HEIGHT > FIGURE
#
# Panels stand in bands of COLUMNS, under the heading. Each has its key under it.
# panels.csv and series.csv have a row for each panel and each line, and points.csv a block for each line.
# All text comes from these files, so that no name is ever read as a command or as markup.
set encoding utf8
set datafile separator tab
set datafile commentschars ""
as_text = ARG1 eq "text"
width = int(ARG2); height = int(ARG3); key_height = int(ARG4); across_count = int(ARG5); band = int(ARG6)

stats "panels.csv" using 0 nooutput
panels = STATS_records
stats "series.csv" using 0 nooutput
lines = STATS_records

# Each file's cells go into one array, row after row.
PANEL_COLUMNS = 16; SERIES_COLUMNS = 6
array panel_cells[panels * PANEL_COLUMNS]
array series_cells[lines * SERIES_COLUMNS]
stats "panels.csv" \
  using (sum [c = 1:PANEL_COLUMNS] (panel_cells[int($0) * PANEL_COLUMNS + c] = strcol(c), 0)) nooutput
stats "series.csv" \
  using (sum [c = 1:SERIES_COLUMNS] (series_cells[int($0) * SERIES_COLUMNS + c] = strcol(c), 0)) nooutput
panel(p, column) = panel_cells[p * PANEL_COLUMNS + column]
series(s, column) = series_cells[s * SERIES_COLUMNS + column]
HEADING = 1; SUBHEADING = 2; TITLE = 3; FIRST = 4; LAST = 5; KEY_ROWS = 6; X = 7; Y = 12
LABEL = 0; LOW = 1; HIGH = 2; LOGARITHMIC = 3; TICKS = 4 # from X and from Y
NAME = 1; COLOUR = 2; MARKER = 3; DASH = 4; WIDTH = 5; JOINED = 6

if (ARG1 eq "svg") { set terminal svg size width, height font "DejaVu Sans,13" noenhanced background "white" }
if (ARG1 eq "png") { set terminal pngcairo size width, height font "DejaVu Sans,9.75" noenhanced }
if (as_text) { set terminal dumb size width, height noenhanced nofeed }

# Screen coordinates of a distance in pixels from the left and from the top.
across(pixels) = real(pixels) / width
down(pixels) = 1 - real(pixels) / height

set border 3 linecolor rgb "#555555"
set tics nomirror out scale 0.4 textcolor rgb "#222222"
if (as_text) {
  set key outside right top Left reverse samplen 1
} else {
  set grid linetype 1 linecolor rgb "#E4E4E4"
  set label 1 panel(0, HEADING) at screen across(12), down(18) font "DejaVu Sans Bold"
  set label 2 panel(0, SUBHEADING) at screen across(12), down(38) textcolor rgb "#555555"
  set multiplot
}

do for [p = 0:panels - 1] {
  unset logscale
  set xrange [real(panel(p, X + LOW)):real(panel(p, X + HIGH))]
  set yrange [real(panel(p, Y + LOW)):real(panel(p, Y + HIGH))]
  if (int(panel(p, X + LOGARITHMIC))) { set logscale x }
  if (int(panel(p, Y + LOGARITHMIC))) { set logscale y }
  set xlabel panel(p, X + LABEL) offset 0, (as_text ? 0 : 0.5)

  # Ticks are words in pairs: a label, then its place.
  set xtics ()
  set ytics ()
  ticks = panel(p, X + TICKS)
  set for [t = 1:words(ticks):2] xtics add (word(ticks, t) real(word(ticks, t + 1)))
  ticks = panel(p, Y + TICKS)
  set for [t = 1:words(ticks):2] ytics add (word(ticks, t) real(word(ticks, t + 1)))

  first = int(panel(p, FIRST)); last = int(panel(p, LAST))
  if (as_text) {
    set title panel(p, Y + LABEL)." ".panel(p, TITLE)
    plot for [s = first:last] "points.csv" index s using 1:(int(series(s, JOINED)) ? $2 : NaN) \
           with lines linetype 0 notitle, \
         for [s = first:last] "points.csv" index s using 1:2 \
           with points pointtype s - first + 1 title series(s, NAME)
  } else {
    left = p % across_count * width / across_count
    bottom = height - ((panels - 1) / across_count - p / across_count) * band
    set tmargin at screen down(bottom - band + (panel(0, TITLE) eq " " ? 12 : 36))
    set bmargin at screen down(bottom - key_height - 62)
    set title panel(p, TITLE) offset 0, -0.5
    set label 3 panel(p, Y + LABEL) at screen across(left + 16), graph 0.5 center rotate by 90
    set lmargin at screen across(left + 82)
    set rmargin at screen across(left + width / across_count - 30)
    set key at screen across(left + 20), down(bottom - key_height) left top Left reverse \
      vertical maxrows int(panel(p, KEY_ROWS)) samplen 3
    set for [s = first:last] style line s + 1 linecolor rgb series(s, COLOUR) \
      pointtype int(series(s, MARKER)) pointsize (ARG1 eq "svg" ? 0.65 : 1.1) \
      dashtype int(series(s, DASH)) linewidth real(series(s, WIDTH))
    if (int(series(first, JOINED))) { set style data linespoints } else { set style data points }
    plot for [s = first:last] "points.csv" index s using 1:2 linestyle s + 1 title series(s, NAME)
    unset label
  }
}
if (!as_text) { unset multiplot }

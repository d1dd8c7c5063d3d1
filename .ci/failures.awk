# From the output of `go test -v`, prints the last words of each test that failed. With no such test, it prints the last lines.
function keep(name) { if (!/^ *time=/) said[name, ++count[name]] = substr($0, 1, 500) }
function recall(name, lines,   i) { for (i = count[name] - lines + 1; i <= count[name]; i++) if (i > 0) print said[name, i] }

!/^(ok|\?|=== | *--- PASS|PASS$)/ { keep("") }
/^=== (RUN|NAME|CONT)/ { test = $3; next }
/^ *--- FAIL/ { print; recall($3, 8); found = 1; next }
/^(panic:|fatal error:|WARNING: DATA RACE|FAIL\t)/ { print; next }
/^ +[^- ]/ { keep(test) }
END { if (!found) recall("", 30) }

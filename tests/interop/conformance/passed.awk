# Counts the scored scenarios that passed with at least one check, in the output of the suite.
# Its summary has a line for each scenario, and then names those that are not scored.
/^=== (SUITE )?SUMMARY/ { part = "all" }
/^Not scored/ { part = "unscored" }
part == "all" && $1 == "✓" && $3 > 0 { sub(/:$/, "", $2); passed[$2] = 1 }
part == "unscored" { delete passed[$2] }
END { for (name in passed) count++; print count + 0 }

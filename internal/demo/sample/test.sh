. ./leap.sh

expect() {
	if is_leap "$1"; then got=leap; else got=common; fi
	failure=
	if [ "$got" != "$2" ]; then
		echo "FAIL: $1 is a $2 year, but is_leap says $got"
		failure="<failure message=\"is_leap says $got\"/>" failed=yes
	fi
	cases="$cases<testcase name=\"$1 is a $2 year\">$failure</testcase>"
}

expect 2023 common
expect 2024 leap
expect 2000 leap
expect 1900 common

# A proof reads each test's result from this file.
echo "<testsuite name=\"leap\">$cases</testsuite>" >"${JUNIT:-/dev/null}"
[ -z "$failed" ] && echo "PASS: 4 years"

. ./leap.sh

expect() {
	if is_leap "$1"; then got=leap; else got=common; fi
	if [ "$got" != "$2" ]; then
		echo "FAIL: $1 is a $2 year, but is_leap says $got"
		exit 1
	fi
}

expect 2023 common
expect 2024 leap
expect 2000 leap
expect 1900 common
echo "PASS: 4 years"

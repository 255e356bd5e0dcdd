# is_leap YEAR succeeds if the year has a 29th of February.
is_leap() {
	[ $(($1 % 400)) -eq 0 ] && return 0
	[ $(($1 % 4)) -eq 0 ]
}

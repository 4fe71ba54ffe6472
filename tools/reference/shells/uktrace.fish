# Completion of uktrace for fish.

# Prints NAME|OPERAND|HELP for `commands`, and OPTION|KIND|VALUES|HELP for a command.
function __uktrace_table
	switch $argv[1]
	# TABLES
	end
end

# Prints the fields of the row named $argv[1] in the first of the other tables that has one.
function __uktrace_row
	for table in $argv[2..]
		set -l rows (__uktrace_table $table | string match -re -- '^'(string escape --style=regex -- $argv[1])'\|')
		test -n "$rows"; and string split -- '|' $rows[1]; and return
	end
end

# Prints what a value that begins with $typed may be, behind $prefix.
function __uktrace_value -a prefix typed kind values
	switch $kind
	case word
		string split ' ' -- $values
	case list
		printf '%s\n' "$(string replace -r -- '[^,+]*$' '' $typed)"(string split ' ' -- $values)
	case file
		__fish_complete_path $typed
	case folder
		__fish_complete_directories $typed
	case process
		__fish_complete_pids
	case host
		__fish_print_hostnames
	case program
		__fish_complete_path $typed
		test -n "$typed"; and complete -C (string escape -- $typed)
	end | while read -l line
		printf '%s%s\n' $prefix $line
	end
end

function __uktrace_complete
	set -l typed "$(commandline -ct)"
	set -l tables live (__uktrace_table commands | string split -f1 '|')
	set -l operand program
	set -l command
	set -l ended
	set -l row
	for word in (commandline -opc)[2..]
		if test -n "$row"
			set row
		else if test -z "$ended"; and test "x$word" = x--
			set ended yes
		else if test -z "$ended"; and string match -qr -- '^-.' $word
			set row (__uktrace_row $word $tables)
			test "$row[2]" = flag; and set row
		else if test -z "$ended$command"; and contains -- $word $tables
			set command $word
			set tables $word
			set operand (__uktrace_row $word commands)[2]
		else if test $operand != text
			set ended yes
			set operand file
		end
	end
	if test -n "$row"
		__uktrace_value '' $typed $row[2..3]
	else if test -z "$ended"; and string match -q -- '--*=*' $typed
		set -l parts (string split -m1 -- = $typed)
		set row (__uktrace_row $parts[1] $tables)
		__uktrace_value $parts[1]= $parts[2] "$row[2]" "$row[3]"
	else if test -z "$ended"; and begin; string match -q -- '-*' $typed; or test $operand = none; end
		__uktrace_table $tables[1] | string replace -r '\|.*\|' \t
	else if test -z "$ended$command"; and string match -qr -- '^'(string escape --style=regex -- $typed) $tables
		__uktrace_table commands | string replace -r '\|.*\|' \t
	else
		__uktrace_value '' $typed $operand
	end
end

complete -c uktrace -f -a '(__uktrace_complete)'

# Completion of uktrace for bash. It does not need the bash-completion package.
# shellcheck shell=bash

# Prints NAME|OPERAND|HELP for `commands`, and OPTION|KIND|VALUES|HELP for a command.
_uktrace_table() {
	case $1 in
	# TABLES
	esac
}

# Sets `kind` and `values` for an option. Before the command, it may be any command's.
_uktrace_find() {
	local table name
	for table in ${command:-live $commands}; do
		while IFS='|' read -r name kind values _; do
			[[ $name == "$1" ]] && return
		done <<<"$(_uktrace_table "$table")"
	done
	kind=flag
}

# Adds what compgen finds, behind the prefix $1.
_uktrace_add() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -P "$1" "${@:2}")
}

_uktrace_value() {
	local before=${1%"${1##*[,+]}"}
	case $kind in
	word) _uktrace_add '' -W "$values" -- "$1" ;;
	list) _uktrace_add "$before" -W "$values" -- "${1#"$before"}" ;;
	file | folder) compopt -o "$([[ $kind == file ]] && echo default || echo dirnames)" ;;
	process) _uktrace_add '' -W "$(cd /proc && echo [0-9]*)" -- "$1" ;;
	host) _uktrace_add '' -A hostname -- "$1" ;;
	program)
		compopt -o filenames
		_uktrace_add '' -f -- "$1"
		[[ $1 ]] && _uktrace_add '' -c -- "$1"
		;;
	esac
}

# Sets `words` to those up to the cursor. bash has split them at each = : and @ too.
_uktrace_words() {
	local line=${COMP_LINE:0:COMP_POINT} part i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		[[ $i == 0 || $line == [[:space:]]* ]] && words+=('')
		line=${line#"${line%%[![:space:]]*}"}
		part=${line:0:${#COMP_WORDS[i]}}
		words[-1]+=$part
		line=${line:${#part}}
	done
}

_uktrace() {
	local command='' commands kind='' values operand=program ended='' word words=()
	commands=$(_uktrace_table commands | cut -d'|' -f1)
	COMPREPLY=()
	_uktrace_words
	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [[ $kind ]]; then
			kind=
		elif [[ ! $ended && $word == -- ]]; then
			ended=yes
		elif [[ ! $ended && $word == -?* ]]; then
			_uktrace_find "$word"
			kind=${kind#flag}
		elif [[ ! $ended$command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
			command=$word
			operand=$(_uktrace_table commands | grep "^$word|" | cut -d'|' -f2)
		elif [[ $operand != text ]]; then
			ended=yes operand=file
		fi
	done
	word=${words[-1]}
	if [[ $kind ]]; then
		_uktrace_value "$word"
	elif [[ ! $ended && $word == --*=* ]]; then
		_uktrace_find "${word%%=*}"
		_uktrace_value "${word#*=}"
	elif [[ ! $ended && ($word == -* || $operand == none) ]]; then
		_uktrace_add '' -W "$(_uktrace_table "${command:-live}" | cut -d'|' -f1)" -- "$word"
	else
		[[ $ended$command ]] || _uktrace_add '' -W "$commands" -- "$word"
		((${#COMPREPLY[@]})) || kind=$operand _uktrace_value "$word"
	fi
}

complete -F _uktrace uktrace

#include "user/plan/analysis/memory_functions.h"

#include "user/base/text.h"

#define NAMES(...)                \
	(const char *const[])     \
	{                         \
		__VA_ARGS__, NULL \
	}

static const struct memory_function functions[] = {
	{ NAMES("memcpy", "memmove", "mempcpy", "bcopy", "__memcpy_chk", "__memmove_chk",
		"__mempcpy_chk", "memcmp", "bcmp", "__memcmpeq"),
	  3, 2 },
	{ NAMES("memccpy"), 3, 3 },
	{ NAMES("memchr", "memrchr"), 1, 2 },
	{ NAMES("rawmemchr", "strlen", "strnlen", "strdup", "strchr", "puts", "fputs", "printf",
		"fwrite", "fwrite_unlocked"),
	  1 },
	{ NAMES("memmem"), 5 },
	{ NAMES("strcmp", "strncmp", "strstr"), 3 },
	{ NAMES("strcpy", "stpcpy", "strncpy",
		"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE13_S_copy_charsEPcPKcS7_"),
	  2 },
	{ NAMES("write", "pwrite", "pwrite64", "send", "sendto",
		"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1EPKcmRKS3_",
		"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKcm", "crc32",
		"adler32", "EVP_DigestUpdate", "SHA256_Update", "_ZNSo5writeEPKcl",
		"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm"),
	  2, 2 },
	{ NAMES("writev", "pwritev", "pwritev64", "vmsplice"), 2, 0, true },
	{ NAMES("SHA256"), 1, 1 },
};

const struct memory_function *memory_function_find(const struct function *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (text_in_list(function->name, functions[i].names))
			return &functions[i];
	return NULL;
}

#include "user/plan/analysis/memory_functions.h"

#include "user/base/text.h"

static const struct memory_function functions[] = {
	{ TEXT_LIST("memcpy", "memmove", "mempcpy", "bcopy", "__memcpy_chk", "__memmove_chk",
		    "__mempcpy_chk", "memcmp", "bcmp", "__memcmpeq"),
	  3, 2 },
	{ TEXT_LIST("memccpy"), 3, 3 },
	{ TEXT_LIST("memchr", "memrchr"), 1, 2 },
	{ TEXT_LIST("rawmemchr", "strlen", "strnlen", "strdup", "strchr", "puts", "fputs", "printf",
		    "fwrite", "fwrite_unlocked"),
	  1 },
	{ TEXT_LIST("memmem"), 5 },
	{ TEXT_LIST("strcmp", "strncmp", "strstr"), 3 },
	{ TEXT_LIST(
		  "strcpy", "stpcpy", "strncpy",
		  "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE13_S_copy_charsEPcPKcS7_"),
	  2 },
	{ TEXT_LIST("write", "pwrite", "pwrite64", "send", "sendto",
		    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1EPKcmRKS3_",
		    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKcm", "crc32",
		    "adler32", "EVP_DigestUpdate", "SHA256_Update", "_ZNSo5writeEPKcl",
		    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm"),
	  2, 2 },
	{ TEXT_LIST("writev", "pwritev", "pwritev64", "vmsplice"), 2, 0, true },
	{ TEXT_LIST("SHA256"), 1, 1 },
};

const struct memory_function *memory_function_find(const struct function *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (text_in_list(function->name, functions[i].names))
			return &functions[i];
	return NULL;
}

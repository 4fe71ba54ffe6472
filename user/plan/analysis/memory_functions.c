#include "user/plan/analysis/memory_functions.h"

const struct reader *readers_find(const struct function *function)
{
	static const struct reader readers[] = {
		{ "memcpy", 3, 2 },
		{ "memmove", 3, 2 },
		{ "mempcpy", 3, 2 },
		{ "bcopy", 3, 2 },
		{ "__memcpy_chk", 3, 2 },
		{ "__memmove_chk", 3, 2 },
		{ "__mempcpy_chk", 3, 2 },
		{ "memcmp", 3, 2 },
		{ "bcmp", 3, 2 },
		{ "__memcmpeq", 3, 2 },
		{ "memccpy", 3, 3 },
		{ "memchr", 1, 2 },
		{ "memrchr", 1, 2 },
		{ "rawmemchr", 1 },
		{ "memmem", 5 },
		{ "strlen", 1 },
		{ "strnlen", 1 },
		{ "strcmp", 3 },
		{ "strncmp", 3 },
		{ "strcpy", 2 },
		{ "stpcpy", 2 },
		{ "strncpy", 2 },
		{ "strdup", 1 },
		{ "strchr", 1 },
		{ "strstr", 3 },
		{ "puts", 1 },
		{ "fputs", 1 },
		{ "printf", 1 },
		{ "write", 2, 2 },
		{ "pwrite", 2, 2 },
		{ "pwrite64", 2, 2 },
		{ "send", 2, 2 },
		{ "sendto", 2, 2 },
		{ "writev", 2, 0, true },
		{ "pwritev", 2, 0, true },
		{ "pwritev64", 2, 0, true },
		{ "vmsplice", 2, 0, true },
		{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE13_S_copy_charsEPcPKcS7_",
		  2 },
		{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1EPKcmRKS3_", 2, 2 },
		{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKcm", 2, 2 },
		{ "fwrite", 1 },
		{ "fwrite_unlocked", 1 },
		{ "crc32", 2, 2 },
		{ "adler32", 2, 2 },
		{ "EVP_DigestUpdate", 2, 2 },
		{ "SHA256", 1, 1 },
		{ "SHA256_Update", 2, 2 },
		{ "_ZNSo5writeEPKcl", 2, 2 },
		{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm", 2, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (*function->name == *readers[i].name && !strcmp(function->name, readers[i].name))
			return &readers[i];
	return NULL;
}

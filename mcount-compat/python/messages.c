#include "mcount-compat/python/messages.h"

void python_add_word(struct body *body, uint64_t word)
{
	records_put(HOOK_PYTHON, body->size, PYTHON_BYTES, &word);
	body->size += sizeof(word);
}

void python_add_bytes(struct body *body, const char *text, size_t length)
{
	for (size_t at = 0; at <= length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		machine_copy(&word, text + at,
			     length - at < sizeof(word) ? length - at : sizeof(word));
		python_add_word(body, word);
	}
}

void python_add_text(struct body *body, const char *text)
{
	size_t length = 0;

	while (text && length < PYTHON_TEXT_BYTES && text[length])
		length++;
	python_add_bytes(body, text ?: "", length);
}

void python_add_string(struct body *body, py_object *string)
{
	py_object *bytes =
		string ? PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace") : NULL;

	python_add_text(body, bytes ? PyBytes_AsString(bytes) : NULL);
	Py_DecRef(bytes);
	PyErr_Clear();
}

bool python_texts_equal(const char *first, const char *second)
{
	while (*first && *first == *second)
		first++, second++;
	return *first == *second;
}

py_object *python_attribute(py_object *object, const char *name)
{
	py_object *value = object ? PyObject_GetAttrString(object, name) : NULL;

	if (!value)
		PyErr_Clear();
	return value;
}

long python_number(py_object *object, const char *name)
{
	py_object *value = python_attribute(object, name);
	long number = value && value->type == &PyLong_Type ? PyLong_AsLong(value) : 0;

	Py_DecRef(value);
	PyErr_Clear();
	return number;
}

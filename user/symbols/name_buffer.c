#include "user/symbols/name_buffer.h"

#include "user/base/text.h"

#define LONGEST_NAME (256 << 10)

void name_buffer_put(const char *text, size_t length, void *context)
{
	struct name_buffer *buffer = context;

	if (buffer->text.count + length > LONGEST_NAME)
		longjmp(buffer->way_out, 1);
	vec_append(&buffer->text, text, length);
}

char *name_buffer_fill(bool (*write)(struct name_buffer *buffer, const void *source),
		       const void *source)
{
	struct name_buffer *buffer = allocate(struct name_buffer);
	char *name;

	if (setjmp(buffer->way_out))
		name = NULL;
	else
		name = write(buffer, source) && buffer->text.count ?
			       text_copy_part(buffer->text.items, buffer->text.count) :
			       NULL;
	vec_free(&buffer->text);
	free(buffer);
	return name;
}

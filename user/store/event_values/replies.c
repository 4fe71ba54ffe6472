#include "user/store/event_values/replies.h"

const uint8_t *late_reply_put(struct value_builder *builder, const char *peer, uint64_t delay)
{
	value_builder_add_text(builder, VALUE_STRING, "late reply", 0);
	value_builder_add_text(builder, VALUE_STRING, peer, 0);
	value_builder_add_number(builder, delay);
	return value_builder_finish(builder);
}

struct late_reply late_reply_get(const uint8_t *values)
{
	struct scanner scanner = values_begin(values);
	struct value peer;

	values_next_number(&scanner); /* the name */
	if (!values_next(&scanner, &peer) || !peer.length)
		return (struct late_reply){ "" };
	return (struct late_reply){ peer.text, peer.length, values_next_number(&scanner) };
}

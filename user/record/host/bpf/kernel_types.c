#include "user/record/host/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>

#include "user/base/file.h"
#include "user/base/table.h"
#include "user/base/text.h"
#include "user/base/vec.h"

struct excerpt {
	struct btf *kernel, *copy;
	struct table ids; /* in the copy, by the kernel's */
	int error;
};

static int copy_type(struct excerpt *excerpt, uint32_t id);

/* Members must be added right behind their structure, so their types come first. */
static int copy_structure(struct excerpt *excerpt, const struct btf_type *type)
{
	const char *name = btf__name_by_offset(excerpt->kernel, type->name_off);
	const struct btf_member *members = btf_members(type);
	int id;

	for (int i = 0; i < btf_vlen(type); i++)
		copy_type(excerpt, members[i].type);
	id = (btf_is_union(type) ? btf__add_union : btf__add_struct)(excerpt->copy, name,
								     type->size);
	for (int i = 0; i < btf_vlen(type) && id > 0 && !excerpt->error; i++)
		excerpt->error = btf__add_field(
			excerpt->copy, btf__name_by_offset(excerpt->kernel, members[i].name_off),
			copy_type(excerpt, members[i].type), btf_member_bit_offset(type, i),
			btf_member_bitfield_size(type, i));
	return id;
}

/* No relocation looks behind a pointer. */
static int add_copy(struct excerpt *excerpt, const struct btf_type *type)
{
	if (btf_is_composite(type))
		return copy_structure(excerpt, type);
	if (btf_is_ptr(type))
		return btf__add_ptr(excerpt->copy, 0);
	if (btf_is_mod(type))
		return copy_type(excerpt, type->type);
	if (btf_is_typedef(type))
		return btf__add_typedef(excerpt->copy,
					btf__name_by_offset(excerpt->kernel, type->name_off),
					copy_type(excerpt, type->type));
	if (btf_is_array(type))
		return btf__add_array(
			excerpt->copy, copy_type(excerpt, btf_array(type)->index_type),
			copy_type(excerpt, btf_array(type)->type), btf_array(type)->nelems);
	return btf_is_func_proto(type) ? 0 : btf__add_type(excerpt->copy, excerpt->kernel, type);
}

static int copy_type(struct excerpt *excerpt, uint32_t id)
{
	int copy = (int)(intptr_t)table_get(&excerpt->ids, id);

	if (copy || !id)
		return copy;
	copy = add_copy(excerpt, btf__type_by_id(excerpt->kernel, id));
	if (copy > 0)
		table_put(&excerpt->ids, id, (void *)(intptr_t)copy);
	else if (copy < 0)
		excerpt->error = copy;
	return copy;
}

/* A hash of the name without a flavour such as `___old`; 0 if no relocation can start there. */
static uint64_t key_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name, *flavour;

	if (!type->name_off || (!btf_is_composite(type) && !btf_is_typedef(type)))
		return 0;
	name = btf__name_by_offset(btf, type->name_off);
	flavour = strstr(name + 1, "___");
	return text_hash(name, flavour ? (size_t)(flavour - name) : strlen(name));
}

int kernel_types_write(int fd, const struct btf *own)
{
	struct excerpt excerpt = { btf__load_vmlinux_btf(), btf__new_empty() };
	struct table wanted = { 0 };
	const void *bytes = NULL;
	uint32_t size;

	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		if (key_of(own, id))
			table_put(&wanted, key_of(own, id), &wanted);
	if (excerpt.kernel && excerpt.copy) {
		for (uint32_t id = 1, count = btf__type_cnt(excerpt.kernel); id < count; id++) {
			uint64_t key = key_of(excerpt.kernel, id);

			if (key && table_get(&wanted, key))
				copy_type(&excerpt, id);
		}
		bytes = btf__raw_data(excerpt.copy, &size);
	}
	excerpt.error = excerpt.error ?: bytes ? file_write(fd, bytes, size) : -ENOENT;
	table_clear(&wanted, NULL);
	table_clear(&excerpt.ids, NULL);
	btf__free(excerpt.kernel);
	btf__free(excerpt.copy);
	return excerpt.error;
}

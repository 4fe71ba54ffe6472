/* Has the verifier check every program of some BPF objects, and prints the names of those. */
#include <bpf/libbpf.h>
#include <stdio.h>

static int load(const char *path)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program;
	struct bpf_map *map;

	if (!object)
		return 1;
	bpf_object__for_each_map(map, object)
	{
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
			bpf_map__set_max_entries(map, 1 << 16);
	}
	bpf_object__for_each_program(program, object)
	{
		bpf_program__set_autoload(program, true);
	}
	if (bpf_object__load(object))
		return 1;
	bpf_object__for_each_program(program, object)
	{
		if (bpf_program__fd(program) >= 0)
			puts(bpf_program__name(program));
	}
	return 0;
}

int main(int argc, char **argv)
{
	int status = 0;

	for (int i = 1; i < argc; i++)
		status |= load(argv[i]);
	return status;
}

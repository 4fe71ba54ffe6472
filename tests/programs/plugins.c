/* Opens, calls and closes each build of library.c that its arguments name. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

LEAF(callback)

KEEP void *use(void *path)
{
	void *library = dlopen(path, RTLD_LAZY);
	void (*serve)(void (*)(void));

	CHECK(library);
	serve = dlsym(library, "library_serve");
	serve(callback);
	CHECK(!dlclose(library));
	return NULL;
}

SCENARIO(in_turn)
{
	for (int i = 1; i < argc; i++)
		use(argv[i]);
	return 0;
}

SCENARIO(from_thread)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, use, argv[1]) || pthread_join(thread, NULL);
}

KEEP void *use_often(void *path)
{
	for (int i = 0; i < 20; i++)
		use(path);
	return NULL;
}

SCENARIO(from_two_threads)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, use_often, argv[1]));
	use_often(argv[1]);
	return pthread_join(thread, NULL);
}

SCENARIO(from_child)
{
	int status = 0;

	if (fork())
		wait(&status);
	else
		use(argv[1]);
	return status != 0;
}

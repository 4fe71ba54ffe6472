// flags: -O2 -g -Wl,--enable-new-dtags,-rpath,$ORIGIN/plugin
// lib: plugin/libplugin.so -O2 -g -shared -fPIC -DLIB
// expect: load=1 plug_square=4
// dlopen picks its search path from the object that called it. A wrapper changes the caller.
#define KEEP __attribute__((noipa))
#ifdef LIB
KEEP int plug_square(int n)
{
	return n * n;
}
#else
#include <dlfcn.h>
#include <stdio.h>
KEEP void *load(void)
{
	void *h = dlopen("libplugin.so", RTLD_NOW);
	if (!h)
		puts(dlerror());
	return h;
}
int main(void)
{
	void *h = load();
	if (!h)
		return 1;
	int (*square)(int) = (int (*)(int))dlsym(h, "plug_square"), sum = 0;
	for (int i = 1; i <= 4; i++)
		sum += square(i);
	if (sum != 30 || dlclose(h))
		return 1;
	puts("ok");
	return 0;
}
#endif

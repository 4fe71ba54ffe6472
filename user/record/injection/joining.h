/* Has an injected runtime map the recorder's shared memory. `vdso` is the process's, or 0. */
#pragma once

#include "user/record/injection/image.h"

/* For an image that has been loaded into a running process. */
int joining_attach(struct loan *loan, struct image *image, uint64_t vdso,
		   const struct invitation *invitation);

/* At an exec. Loads the image, and ends the loan with the call that starts it. */
int joining_launch(struct loan *loan, struct image *image, uint64_t vdso,
		   const struct invitation *invitation);

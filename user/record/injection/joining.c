#include "user/record/injection/joining.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/shm.h>

#include "user/base/error.h"
#include "user/record/host/proc.h"

static struct join_request request_for(uint64_t vdso, const struct invitation *invitation)
{
	return (struct join_request){ invitation->segment, invitation->size,
				      invitation->clock_offset && vdso ?
					      vdso + invitation->clock_offset :
					      0 };
}

/* The segment is the process's user's only while that attaches it. */
static long attach_segment(const struct image *image, const struct invitation *invitation,
			   struct loan *loan, uint64_t request)
{
	char *users = proc_status(loan->thread->id, "Uid:"), *effective = users;
	struct shmid_ds own, lent;
	long pool;

	if (!users || shmctl(invitation->segment, IPC_STAT, &own)) {
		free(users);
		return -ESRCH;
	}
	lent = own;
	strtoul(users, &effective, 10);
	lent.shm_perm.uid = strtoul(effective, NULL, 10);
	free(users);
	shmctl(invitation->segment, IPC_SET, &lent);
	pool = image_call(loan, image, INJECTED_JOIN, request, 0, 0);
	shmctl(invitation->segment, IPC_SET, &own);
	return pool;
}

/* The ledger has a pool before the process does, so that a kill in between leaves a trace. */
int joining_attach(struct loan *loan, struct image *image, uint64_t vdso,
		   const struct invitation *invitation)
{
	struct ledger *ledger = &image->ledger;
	uint64_t request;
	long pool;

	request = image_prepare_join(loan->memory, image, request_for(vdso, invitation));
	ledger->session++;
	ledger->pool = POOL_UNKNOWN;
	image_save(loan->memory, image, ledger->session);
	image_save(loan->memory, image, ledger->pool);
	pool = request ? attach_segment(image, invitation, loan, request) : -ESRCH;
	ledger->pool = MAX(pool, 0);
	image_save(loan->memory, image, ledger->pool);
	if (pool < 0)
		return fail((int)-pool, "it cannot map the shared memory: %s",
			    strerror((int)-pool));
	return 0;
}

int joining_launch(struct loan *loan, struct image *image, uint64_t vdso,
		   const struct invitation *invitation)
{
	int status = image_load(loan, image);
	uint64_t request;

	image->ledger.was_launched = true;
	status = status ?: image_save(loan->memory, image, image->ledger.was_launched);
	request =
		status ? 0 : image_prepare_join(loan->memory, image, request_for(vdso, invitation));
	if (request)
		loan_end_with_call(loan, image->ledger.entry,
				   (uint64_t[4]){ INJECTED_START, request });
	else
		loan_end(loan);
	return status;
}

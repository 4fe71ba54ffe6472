/* Calls that block on signals, semaphores, message queues and the clock. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "blocking.h"

#define LETTER_SIZE 10

static struct timespec deadline(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_nsec += TIMEOUT_SPEC.tv_nsec;
	time.tv_sec += TIMEOUT_SPEC.tv_sec + time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

static sigset_t block_sigusr2(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return set;
}

static void signal_wait(void)
{
	pid_t process = getpid(), task = gettid();
	sigset_t set = block_sigusr2();

	if (is_peer())
		end_peer(!tgkill(process, task, SIGUSR2));
	expect_release(sigwaitinfo(&set, NULL), SIGUSR2);
}

static void signal_timeout(void)
{
	sigset_t set = block_sigusr2();

	while (next_round())
		expect_timeout(sigtimedwait(&set, NULL, &TIMEOUT_SPEC), -EAGAIN);
}

static void sysv_semaphore(void)
{
	int id = semget(IPC_PRIVATE, 1, 0600);

	if (is_peer())
		end_peer(!semop(id, &(struct sembuf){ .sem_op = 1 }, 1));
	expect_release(semop(id, &(struct sembuf){ .sem_op = -1 }, 1), 0);
	semctl(id, 0, IPC_RMID);
}

static void sysv_semaphore_timeout(void)
{
	int id = semget(IPC_PRIVATE, 1, 0600);

	while (next_round())
		expect_timeout(semtimedop(id, &(struct sembuf){ .sem_op = -1 }, 1, &TIMEOUT_SPEC),
			       -EAGAIN);
	semctl(id, 0, IPC_RMID);
}

static void sysv_queue(void)
{
	struct {
		long type;
		char text[LETTER_SIZE];
	} letter = { 1 };
	int id = msgget(IPC_PRIVATE, 0600);

	if (is_peer())
		end_peer(!msgsnd(id, &letter, LETTER_SIZE, 0));
	expect_release(msgrcv(id, &letter, LETTER_SIZE, 0, 0), LETTER_SIZE);
	msgctl(id, IPC_RMID, NULL);
}

static sem_t *new_semaphore(void)
{
	sem_t *semaphore = new_memory(sizeof(*semaphore));

	CHECK(!sem_init(semaphore, true, 0));
	return semaphore;
}

static void posix_semaphore(void)
{
	sem_t *semaphore = new_semaphore();

	if (is_peer())
		end_peer(!sem_post(semaphore));
	expect_release(sem_wait(semaphore), 0);
}

static void posix_semaphore_timeout(void)
{
	sem_t *semaphore = new_semaphore();

	while (next_round()) {
		struct timespec end = deadline();

		expect_timeout(sem_timedwait(semaphore, &end), -ETIMEDOUT);
	}
}

static void posix_queue_timeout(void)
{
	struct mq_attr size = { .mq_maxmsg = 1, .mq_msgsize = LETTER_SIZE };
	char name[32], letter[LETTER_SIZE];
	mqd_t queue;

	snprintf(name, sizeof(name), "/blocking-%d", gettid());
	queue = mq_open(name, O_CREAT | O_EXCL | O_RDWR, 0600, &size);
	CHECK(!mq_unlink(name));
	while (next_round()) {
		struct timespec end = deadline();

		expect_timeout(mq_timedreceive(queue, letter, LETTER_SIZE, NULL, &end), -ETIMEDOUT);
	}
}

static void futex_timeout(void)
{
	while (next_round())
		expect_timeout(
			syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0, &TIMEOUT_SPEC),
			-ETIMEDOUT);
}

static void nanosleep_timeout(void)
{
	while (next_round())
		expect_timeout(nanosleep(&TIMEOUT_SPEC, NULL), 0);
}

const struct blocking_call ipc_calls[] = {
	CALL(signal_wait),
	CALL(signal_timeout),
	CALL(sysv_semaphore),
	CALL(sysv_semaphore_timeout),
	CALL(sysv_queue),
	CALL(posix_semaphore),
	CALL(posix_semaphore_timeout),
	CALL(posix_queue_timeout),
	CALL(futex_timeout),
	CALL(nanosleep_timeout),
	{ 0 },
};

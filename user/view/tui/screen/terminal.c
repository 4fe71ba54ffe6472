#include "user/view/tui/screen/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/view/tui/screen/curses.h"

#include <term.h> /* last, for its many macros */

#define ESCAPE_DELAY 50 /* milliseconds */
#define USE_OTHERS "use `uktrace graph`, `report` or `replay` instead"

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2,
				     SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,	 SIGFPE,  SIGILL };

static struct {
	SCREEN *screen;
	FILE *input;
	int input_fd;
	int signals; /* a signalfd, for those that can wait until a key could be read */
	sigset_t deferred, usual_mask;
	struct sigaction usual_actions[ARRAY_SIZE(fatal_signals)];
	struct termios usual_modes;
	char reset_text[256]; /* what endwin() would write */
	size_t reset_size;
	volatile sig_atomic_t is_held, child;
} tty;

static int open_input(void)
{
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
				      open("/dev/tty", O_RDWR | O_CLOEXEC);
}

static int check_type(void)
{
	const char *type = getenv("TERM") ?: "";
	bool has_addressing;
	int found;

	if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return fail(ENOENT, "tui knows no terminal of the type '%s'; set TERM, as to xterm",
			    type);
	has_addressing = cursor_address;
	del_curterm(cur_term);
	if (!has_addressing)
		return fail(
			ENOTSUP,
			"a terminal of the type '%s' cannot move its cursor; set TERM, or " USE_OTHERS,
			type);
	return 0;
}

int terminal_check(bool input_is_taken)
{
	int fd;

	if (!isatty(STDOUT_FILENO) || (!input_is_taken && !isatty(STDIN_FILENO)))
		return fail(ENOTTY,
			    "tui needs a terminal, and its standard %s is none; " USE_OTHERS,
			    isatty(STDOUT_FILENO) ? "input" : "output");
	fd = open_input();
	if (fd < 0)
		return fail_errno("tui cannot read keys from the terminal");
	close(fd);
	return check_type();
}

static int add_to_reset_text(int byte)
{
	if (tty.reset_size < sizeof(tty.reset_text))
		tty.reset_text[tty.reset_size++] = (char)byte;
	return byte;
}

static void prepare_reset_text(void)
{
	const char *parts[] = { exit_attribute_mode, exit_alt_charset_mode, "\r\n",
				cursor_normal,	     keypad_local,	    exit_ca_mode };

	tty.reset_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i])
			tputs(parts[i], 1, add_to_reset_text);
}

/* Restores the terminal without ncurses, which the signal may have interrupted. */
static void end_by_signal(int number)
{
	pid_t foreground = tcgetpgrp(tty.input_fd);

	if (tty.child) {
		kill(tty.child, SIGTERM);
		waitpid(tty.child, NULL, 0);
		tcsetattr(tty.input_fd, TCSANOW, &tty.usual_modes);
	} else if (tty.is_held && (foreground < 0 || foreground == getpgrp())) {
		tcsetattr(tty.input_fd, TCSAFLUSH, &tty.usual_modes);
		(void)!write(STDOUT_FILENO, tty.reset_text, tty.reset_size);
	}
	raise(number);
}

/* ncurses installs no handler of its own where it finds one. */
static void take_signals(void)
{
	struct sigaction action = { .sa_handler = end_by_signal,
				    .sa_flags = SA_RESETHAND | SA_NODEFER };

	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &tty.usual_actions[i]);
		if (tty.usual_actions[i].sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, NULL);
	}
	sigprocmask(SIG_BLOCK, &tty.deferred, &tty.usual_mask);
}

static void follow_size(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

/* Saves the terminal's modes. In the background, this stops us until we are in the foreground. */
static void hold(void)
{
	tcdrain(tty.input_fd);
	tcgetattr(tty.input_fd, &tty.usual_modes);
	tty.is_held = true;
}

static void let_go(void)
{
	endwin();
	tty.is_held = false;
}

static void take_back(void)
{
	hold();
	refresh();
	follow_size();
}

static void begin_colors(void)
{
	if (!has_colors() || start_color() != OK || use_default_colors() != OK)
		return;
	for (short color = 0; color < 16; color++)
		init_pair((short)(color + 1), color < COLORS ? color : (color % 8 ?: -1), -1);
}

/* TERM is often wrong, and the letters of an unknown escape sequence would act as keys. */
static void know_usual_keys(void)
{
	static const struct {
		const char *sequence;
		int key;
	} usual[] = {
		{ "\033[A", KEY_UP },	{ "\033OA", KEY_UP },	  { "\033[B", KEY_DOWN },
		{ "\033OB", KEY_DOWN }, { "\033[C", KEY_RIGHT },  { "\033OC", KEY_RIGHT },
		{ "\033[D", KEY_LEFT }, { "\033OD", KEY_LEFT },	  { "\033[H", KEY_HOME },
		{ "\033OH", KEY_HOME }, { "\033[1~", KEY_HOME },  { "\033[7~", KEY_HOME },
		{ "\033[F", KEY_END },	{ "\033OF", KEY_END },	  { "\033[4~", KEY_END },
		{ "\033[8~", KEY_END }, { "\033[5~", KEY_PPAGE }, { "\033[6~", KEY_NPAGE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (!key_defined(usual[i].sequence))
			define_key(usual[i].sequence, usual[i].key);
}

static int open_descriptors(void)
{
	sigemptyset(&tty.deferred);
	sigaddset(&tty.deferred, SIGTSTP);
	sigaddset(&tty.deferred, SIGCONT);
	sigaddset(&tty.deferred, SIGWINCH);
	tty.signals = signalfd(-1, &tty.deferred, SFD_CLOEXEC | SFD_NONBLOCK);
	if (tty.signals < 0)
		return fail_errno("tui cannot listen for signals");
	tty.input_fd = open_input();
	tty.input = tty.input_fd < 0 ? NULL : fdopen(tty.input_fd, "r");
	if (tty.input)
		return 0;
	close(tty.signals);
	return fail_errno("tui cannot read keys from the terminal");
}

int terminal_open(bool is_colored)
{
	sighandler_t on_stop = signal(SIGTSTP, SIG_IGN); /* keeps ncurses' handler away */
	int status = open_descriptors();

	if (status)
		return status;
	setlocale(LC_CTYPE, "");
	take_signals();
	hold();
	use_tioctl(TRUE); /* or a stale LINES would leave its scrolling region behind */
	tty.screen = newterm(NULL, stdout, tty.input);
	signal(SIGTSTP, on_stop);
	if (!tty.screen) {
		terminal_close();
		return fail(ENOTSUP,
			    "tui cannot set the terminal up; check TERM, LINES and COLUMNS");
	}
	prepare_reset_text();
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	know_usual_keys();
	nodelay(stdscr, TRUE);
	typeahead(-1);
	curs_set(0);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY);
	if (is_colored)
		begin_colors();
	follow_size();
	return 0;
}

void terminal_close(void)
{
	if (tty.screen) {
		let_go();
		delscreen(tty.screen);
	}
	tty.is_held = false;
	signal(SIGWINCH, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &tty.usual_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &tty.usual_mask, NULL);
	close(tty.signals);
	fclose(tty.input);
}

static void stop(void)
{
	let_go();
	raise(SIGTSTP);
	sigprocmask(SIG_SETMASK, &tty.usual_mask, NULL);
	sigprocmask(SIG_BLOCK, &tty.deferred, NULL);
	take_back();
}

/* After a SIGSTOP, which cannot be caught, the shell has had the terminal and set its own modes. */
static void recover(void)
{
	reset_prog_mode();
	endwin();
	refresh();
}

static bool take_deferred_signal(void)
{
	struct signalfd_siginfo received;

	if (read(tty.signals, &received, sizeof(received)) != sizeof(received))
		return false;
	if (received.ssi_signo == SIGTSTP)
		stop();
	else if (received.ssi_signo == SIGCONT)
		recover();
	follow_size();
	return true;
}

static int plain_key(int key)
{
	if (key == KEY_ENTER || key == '\r')
		return '\n';
	return key == CONTROL('H') || key == 0x7f ? KEY_BACKSPACE : key;
}

int terminal_key(bool waits)
{
	struct pollfd sources[] = { { tty.input_fd, POLLIN }, { tty.signals, POLLIN } };

	for (;;) {
		int key;

		if (take_deferred_signal())
			return KEY_RESIZE;
		key = getch();
		if (key != ERR)
			return plain_key(key);
		if (poll(sources, ARRAY_SIZE(sources), waits ? -1 : 0) == 0)
			return NO_KEY;
		if (sources[0].revents & ~POLLIN)
			return KEY_HANGUP;
	}
}

static int spawn(char *const *command, pid_t *process)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t ignored;
	int error;

	sigemptyset(&ignored);
	sigaddset(&ignored, SIGINT);
	sigaddset(&ignored, SIGQUIT);
	sigaddset(&ignored, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, tty.input_fd, STDIN_FILENO) ?:
			posix_spawn(process, command[0], &actions, &attributes, command, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

/* Meanwhile Ctrl-C is the command's, and Ctrl-Z stops both. */
int terminal_run(char *const *command)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN }, on_interrupt, on_quit;
	int error, status = 0;
	pid_t process = 0;

	sigaction(SIGINT, &ignore, &on_interrupt);
	sigaction(SIGQUIT, &ignore, &on_quit);
	signal(SIGCHLD, SIG_DFL);
	let_go();
	sigprocmask(SIG_SETMASK, &tty.usual_mask, NULL);
	error = spawn(command, &process);
	tty.child = error ? 0 : process;
	if (!error && TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) < 0)
		error = errno;
	tty.child = 0;
	sigprocmask(SIG_BLOCK, &tty.deferred, NULL);
	tcsetattr(tty.input_fd, TCSADRAIN, &tty.usual_modes); /* an editor may have crashed */
	take_back();
	sigaction(SIGINT, &on_interrupt, NULL);
	sigaction(SIGQUIT, &on_quit, NULL);
	return error ? -error : status;
}

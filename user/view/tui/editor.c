#include "user/view/tui/editor.h"

#include <sys/wait.h>

#include "user/base/text.h"
#include "user/view/tui/screen/terminal.h"

#define SHELL_CANNOT_EXECUTE 126
#define SHELL_NOT_FOUND 127

static const char *chosen_editor(void)
{
	const char *editor = getenv("EDITOR"), *visual = getenv("VISUAL");

	if (editor && *editor)
		return editor;
	return visual && *visual ? visual : "vi";
}

/* $EDITOR may hold options, so a shell runs it. The path is untrusted, so it goes in as $@. */
static void run(struct browser *browser, char *path, uint32_t line)
{
	const char *editor = chosen_editor();
	char *script = text_format("exec env %s \"$@\"", editor), *place = text_format("+%u", line);
	int status = terminal_run((char *[]){ "/bin/sh", "-c", script, "sh", place, path, NULL });

	if (status < 0)
		browser_say(browser, "cannot run the editor: %s", strerror(-status));
	else if (WIFSIGNALED(status))
		browser_say(browser, "the editor was ended by a signal: %s",
			    strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) == SHELL_NOT_FOUND ||
		 WEXITSTATUS(status) == SHELL_CANNOT_EXECUTE)
		browser_say(browser, "cannot run the editor '%s'; set EDITOR", editor);
	else if (WEXITSTATUS(status))
		browser_say(browser, "the editor ended with status %d", WEXITSTATUS(status));
	free(script);
	free(place);
}

void editor_open(struct browser *browser, uint32_t function)
{
	struct detail source = details_find(browser->trace->details, function, DETAIL_SOURCE);
	char *path = details_source_path(browser->trace->details, function);

	if (path)
		run(browser, path, source.number);
	else if (source.text)
		browser_say(browser, "cannot find %s; run uktrace in the folder of the build",
			    source.text);
	else
		browser_say(browser, "%s has no known source; build with -g, record with --srcline",
			    trace_name(browser->trace, function));
	free(path);
}

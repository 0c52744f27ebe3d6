/* The entry point of drover. Besides the commands, the same executable runs as a coordinator, as a
 * local service's balancer, and for shell completion. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "balancer/balancer.h"
#include "base/self_exe.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "coordinator/coordinator.h"
#include "platform/platform.h"
#include "term/terminal.h"

static int run_coordinator(const struct coordinator_mode *mode, char **args, struct error *err)
{
    prctl(PR_SET_NAME, "drover");
    return coordinator_run(mode, args, err);
}

static int print_help(const struct command *command)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (command)
        help_add_command(command, &text);
    else
        help_add_overview(&text);
    terminal_write(stdout, &text);
    return 0;
}

static void print_error(const struct error *err)
{
    terminal_print_notice(STYLE_RED, "drover: ", "%s", err->message);
}

static int run_command(const struct command *command, char **args, struct error *err)
{
    AUTO(command_line_free) struct command_line line = { 0 };
    int status = command_line_parse(command, args, &line, err);
    if (status >= 0)
        status = line.wants_help ? print_help(command) : command->run(&line, err);
    if (status >= 0 || !command->error_status)
        return status;
    print_error(err);
    return command->error_status;
}

static int dispatch(char **argv, struct error *err)
{
    const struct command *command = NULL;
    if (!argv[0])
        return print_help(NULL) + EXIT_BAD_CALL;
    if (text_equal(argv[0], "--version"))
        return puts("drover " DROVER_VERSION) < 0;
    const struct coordinator_mode *mode = platform_find_coordinator_mode(argv);
    if (mode)
        return run_coordinator(mode, argv + 1, err);
    if (text_equal(argv[0], COMPLETION_MODE) && argv[1])
        return completion_print(argv + 1);
    if (text_equal(argv[0], BALANCER_MODE))
        return balancer_run(err);
    if (text_equal(argv[0], "help") || text_equal(argv[0], "--help") || text_equal(argv[0], "-h"))
        return argv[1] && commands_find(argv[1], &command, err) < 0 ? -1 : print_help(command);

    /* A coordinator's answer is parsed into many small objects, which are freed together.
     * Consolidating them from malloc's fast bins would take a tenth of a long listing's time. */
    mallopt(M_MXFAST, 0);
    return commands_find(argv[0], &command, err) < 0 ? -1 : run_command(command, argv + 1, err);
}

/* A closed standard stream would otherwise be taken by the first socket, and be printed to. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static int exit_status_for(enum error_kind kind)
{
    switch (kind) {
    case ERR_INVALID:
    case ERR_NOT_FOUND:
    case ERR_CONFLICT:
    case ERR_DENIED:
        return EXIT_BAD_CALL;
    case ERR_INTERRUPTED:
        return EXIT_INTERRUPTED;
    case ERR_SYSTEM:
    case ERR_TRANSIENT:
    case ERR_NO_SPACE:
    case ERR_DAMAGED:
    case ERR_UNRESPONSIVE:
        break;
    }
    return EXIT_FAILED;
}

int main(int argc, char **argv)
{
    /* A port-forward's thread may still be closing its connection when this returns. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    self_init();
    fill_standard_streams();
    setlocale(LC_CTYPE, "");
    struct error err;
    int status = dispatch(argv + (argc > 0), &err);
    terminal_flush(stdout);
    if (status >= 0 && ferror(stdout))
        status = error_errno(&err, terminal_stdout_errno(), "write the output");
    if (status >= 0)
        return status;
    print_error(&err);
    return exit_status_for(err.kind);
}

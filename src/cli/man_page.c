#include "cli/man_page.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/help.h"

static const char head[] =
    ".nr HY 0\n" /* no hyphenation */
    ".TH DROVER 1 \"\" \"drover " DROVER_VERSION "\" \"User Commands\"\n"
    ".ad l\n"
    ".SH NAME\n"
    "drover \\- run a command as a sweep, a queue or a service\n"
    ".SH SYNOPSIS\n"
    "\\fBdrover\\fR COMMAND [ARGUMENTS] [OPTIONS]\n"
    ".br\n"
    "\\fBdrover \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "drover runs a training command many times, or keeps it running, on this machine or on\n"
    "Kubernetes, as one short file says. Results go to stdout, and progress to stderr.\n"
    ".SH COMMANDS\n";

static const char tail[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone.\n"
    ".TP\n1\nA task or the run failed.\n"
    ".TP\n2\nA bad file or call; nothing was started.\n"
    ".TP\n130\nInterrupted.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B DROVER_HOME\nWhere state lives; by default $XDG_STATE_HOME/drover.\n"
    ".TP\n.B DROVER_PROFILES\nThe file of profiles; by default "
    "$XDG_CONFIG_HOME/drover/profiles.yaml.\n"
    ".TP\n.B DROVER_OWNER\nThe owner of your runs on a cluster; by default your user there.\n"
    ".TP\n.B KUBECONFIG\nThe kubeconfig files, as for \\fBkubectl\\fR.\n"
    ".TP\n.B SSL_CERT_FILE\nThe certificate authorities to trust, in place of the system's.\n"
    ".TP\n.B NO_COLOR\nIf set, nothing is printed in colour.\n"
    ".SH SEE ALSO\n"
    "The manual, in share/doc/drover under the prefix that drover is installed in. Its\n"
    "\\fIdocs/reference/file.md\\fR has every key of a run's file.\n";

/* Adds one line of the help's text, in which backticks enclose what is bold. */
static void add_line(struct buf *out, const char *line, size_t len, bool *is_bold)
{
    buf_adds(out, "\\&"); /* so that troff does not take a leading dot for a request */
    for (size_t i = 0; i < len; i++) {
        if (line[i] == '`') {
            *is_bold = !*is_bold;
            buf_adds(out, *is_bold ? "\\fB" : "\\fR");
        } else if (line[i] == '\\') {
            buf_adds(out, "\\e");
        } else if (line[i] == '-') {
            buf_adds(out, "\\-");
        } else if (line[i] == '\'') {
            buf_adds(out, "\\(aq");
        } else {
            buf_addc(out, line[i]);
        }
    }
    buf_addc(out, '\n');
}

/* An empty line starts a paragraph, and indented lines are left as they are. */
static void add_text(struct buf *out, const char *text)
{
    bool is_bold = false;
    bool in_example = false;
    while (*text) {
        size_t len = strcspn(text, "\n");
        if (in_example != (*text == ' '))
            buf_adds(out, in_example ? ".EE\n" : ".EX\n");
        in_example = *text == ' ';
        if (len == 0)
            buf_adds(out, ".PP\n");
        else
            add_line(out, text, len, &is_bold);
        text += len + (text[len] == '\n');
    }
    if (in_example)
        buf_adds(out, ".EE\n");
}

static void add_option(struct buf *out, const struct option *option)
{
    AUTO(buf_free) struct buf entry = { 0 };
    if (option->letter)
        buf_addf(&entry, "`-%c`, ", option->letter);
    buf_addf(&entry, "`--%s` %s\n%s", option->name, option->value_name ? option->value_name : "",
             option->help);
    buf_adds(out, ".TP\n");
    add_text(out, buf_str(&entry));
}

static void add_command(struct buf *out, const struct command *command)
{
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "`drover %s` ", command->name);
    help_add_form(command, &text);
    buf_adds(&text, "\n\n");
    if (command->takes_command)
        buf_addf(&text, "`drover %s` [OPTIONS] -- COMMAND...\n\n", command->name);
    buf_adds(&text, command->details);
    buf_addf(out, ".SS %s\n", command->name);
    add_text(out, buf_str(&text));
    for (const struct option *option = command->options; option->name; option++)
        add_option(out, option);
}

void man_page_add(struct buf *out)
{
    buf_adds(out, head);
    for (size_t i = 0; commands[i]; i++)
        add_command(out, commands[i]);
    buf_adds(out, tail);
}

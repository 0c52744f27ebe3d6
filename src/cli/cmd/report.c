#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/optional_run_name.h"
#include "term/terminal.h"
#include "ui/page.h"
#include "ui/report_data.h"

struct report_options {
    const char *on;
};

static const struct option option_table[] = {
    CLI_ON(report_options),
    CLI_END,
};

static int save(const char *path, const struct buf *page, struct error *err)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || !fd_write_all(fd, page->data, page->len))
        return error_errno(err, errno, "write %s", path);
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, STYLE_PLAIN, "%s", path);
    buf_addc(&line, '\n');
    terminal_write(stdout, &line);
    return 0;
}

static bool is_file(const char *word)
{
    return optional_run_name_is_path(word) || text_equal(word, "-") ||
           text_equal(strrchr(word, '.'), ".html");
}

static int report(const struct command_line *line, struct error *err)
{
    const struct report_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO_JSON json_t *report_data = NULL;
    AUTO(buf_free) struct buf page = { 0 };
    struct run_args args = optional_run_name_split(line, is_file);
    if (client_open(args.run, options->on, &client, err) < 0 ||
        report_data_gather(client, &report_data, err) < 0)
        return -1;
    page_add(&page, report_data);
    AUTO_FREE char *usual = xasprintf("%s.html", client->name);
    const char *path = args.arg ? args.arg : usual;
    if (!text_equal(path, "-"))
        return save(path, &page, err);
    fwrite(page.data, 1, page.len, stdout);
    return 0;
}

const struct command report_command = {
    .name = "report",
    .args = "[RUN] [FILE]",
    .max_args = 2,
    .summary = "write a run's page as one HTML file",
    .details = "Saves the page that `ui` shows for a run as FILE, by default RUN.html, and\n"
               "prints that path. If FILE is -, it writes to stdout. The page needs no server or\n"
               "network. It includes the end of the log of up to 200 tasks, so read those logs\n"
               "before you share it.\n",
    .options = option_table,
    .options_size = sizeof(struct report_options),
    .run = report,
};

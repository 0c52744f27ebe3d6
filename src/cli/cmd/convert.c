#include <stdio.h>

#include "base/fs.h"
#include "cli/command.h"
#include "spec/convert.h"
#include "term/terminal.h"

static const struct option option_table[] = {
    CLI_END,
};

static int convert(const struct command_line *line, struct error *err)
{
    const char *path = line->args.items[0];
    AUTO(buf_free) struct buf text = { 0 };
    if (fs_read(path, SPEC_MAX_BYTES, &text, err) < 0) {
        err->kind = ERR_INVALID;
        return -1;
    }
    const struct spec_input input = { .label = path, .text = buf_str(&text), .text_len = text.len };
    AUTO(buf_free) struct buf native = { 0 };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    bool translated;
    if (convert_file(&input, &native, &translated, &warnings, err) < 0)
        return -1;
    terminal_warn_all(&warnings);
    if (!translated)
        fputs("This file needs no translation, so here it is unchanged.\n", stderr);
    terminal_write(stdout, &native);
    return 0;
}

const struct command convert_command = {
    .name = "convert",
    .args = "FILE",
    .min_args = 1,
    .max_args = 1,
    .summary = "print a Katib Experiment as a drover file",
    .details = "Translates a Katib Experiment into a drover file and prints it, so that you can\n"
               "add keys that Katib lacks. You need not convert an Experiment to run it. A W&B\n"
               "sweep file is already a drover file, and is printed unchanged.\n"
               "\n"
               "    drover convert experiment.yaml > sweep.yaml\n",
    .options = option_table,
    .run = convert,
};

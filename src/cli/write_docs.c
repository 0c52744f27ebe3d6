/* Prints one of the pages that are generated from the program's tables. */
#include <stdio.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/man_page.h"
#include "spec/reference_docs.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*add)(struct buf *out);
    } pages[] = {
        { "commands.md", help_add_markdown },
        { "drover.1", man_page_add },
        { "file.md", reference_add_markdown },
        { "file.schema.json", reference_add_json_schema },
    };
    for (size_t i = 0; argc == 2 && i < ARRAY_LEN(pages); i++) {
        if (!text_equal(argv[1], pages[i].name))
            continue;
        AUTO(buf_free) struct buf page = { 0 };
        pages[i].add(&page);
        return fputs(buf_str(&page), stdout) < 0 || fflush(stdout) != 0;
    }
    fputs("usage: write-docs PAGE\n", stderr);
    return 2;
}

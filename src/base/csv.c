#include "base/csv.h"

static struct span take_until(struct span *row, const char *delimiters)
{
    struct span cell = { .at = row->at };
    bool quoted = false;
    for (; row->at < row->end && (quoted || !is_one_of(*row->at, delimiters)); row->at++)
        quoted ^= *row->at == '"';
    cell.end = row->at;
    return cell;
}

char csv_find_delimiter(struct span header)
{
    take_until(&header, ",;\t");
    return span_len(header) > 0 ? *header.at : ',';
}

struct span csv_take_cell(struct span *row, char delimiter)
{
    struct span cell = span_trim(take_until(row, (const char[]){ delimiter, '\0' }));
    if (span_len(cell) >= 2 && *cell.at == '"' && cell.end[-1] == '"')
        return (struct span){ cell.at + 1, cell.end - 1 };
    return cell;
}

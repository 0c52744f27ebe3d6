#include "base/path_glob_match.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

static const char *next_part(const char *part)
{
    part += strcspn(part, "/");
    return part + strspn(part, "/");
}

static bool is_any_depth(const char *part)
{
    return strcspn(part, "/") == 2 && part[0] == '*' && part[1] == '*';
}

static bool part_matches(const char *pattern, const char *path)
{
    AUTO_FREE char *part = xstrndup(pattern, strcspn(pattern, "/"));
    AUTO_FREE char *name = xstrndup(path, strcspn(path, "/"));
    return fnmatch(part, name, 0) == 0;
}

bool glob_match(const char *pattern, const char *path)
{
    /* On a mismatch, it is enough to let the last `**` match one more name. */
    const char *retry_pattern = NULL;
    const char *retry_path = NULL;
    while (*path) {
        if (is_any_depth(pattern)) {
            pattern = retry_pattern = next_part(pattern);
            retry_path = path;
        } else if (*pattern && part_matches(pattern, path)) {
            pattern = next_part(pattern);
            path = next_part(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            path = retry_path = next_part(retry_path);
        } else {
            return false;
        }
    }
    return *pattern == '\0';
}

bool glob_leads_through(const char *pattern, const char *path)
{
    for (; *path; pattern = next_part(pattern), path = next_part(path))
        if (!*pattern || is_any_depth(pattern) || !part_matches(pattern, path))
            return false;
    return true;
}

bool glob_match_name(const char *const *patterns, size_t count, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    size_t len = strlen(name);
    for (size_t i = 0; i < count && len > 0; i++) {
        /* Comparing the last character first avoids most calls of fnmatch(). */
        char last = patterns[i][strlen(patterns[i]) - 1];
        if ((last == name[len - 1] || strchr("*?]", last)) && fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

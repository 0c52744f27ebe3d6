#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/buf.h"

#define TOO_MANY_FILES "too many open files; raise the limit with `ulimit -n`, or lower `parallel`"

__attribute__((format(printf, 3, 0))) static void compose(struct error *err, const char *suffix,
                                                          const char *format, va_list args)
{
    AUTO(buf_free) struct buf text = { 0 };
    buf_vaddf(&text, format, args);
    if (suffix)
        buf_addf(&text, ": %s", suffix);
    snprintf(err->message, sizeof(err->message), "%s", buf_str(&text));
}

static enum error_kind kind_of(int errnum)
{
    switch (errnum) {
    case ENOENT:
        return ERR_NOT_FOUND;
    case EEXIST:
        return ERR_CONFLICT;
    case ENOSPC:
    case EDQUOT:
        return ERR_NO_SPACE;
    case EAGAIN:
    case ECONNREFUSED:
    case ECONNRESET:
    case EINTR:
    case EPIPE:
    case ETIMEDOUT:
        return ERR_TRANSIENT;
    default:
        return ERR_SYSTEM;
    }
}

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
    err->kind = kind;
}

void error_record_errno(struct error *err, int errnum, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, errnum == EMFILE ? TOO_MANY_FILES : strerror(errnum), format, args);
    va_end(args);
    err->kind = kind_of(errnum);
}

void error_prefix(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->message, format, args);
    va_end(args);
}

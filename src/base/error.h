/* Error reporting. A function that can fail returns 0 or -1 and takes `struct error *err` last.
 * Each layer adds what it was doing, and only a command or the coordinator's loop prints the
 * message. Branch on the kind, never on the text. */
#pragma once

#include "base/macros.h"

/* These values are sent between processes. Add new ones, but never renumber. */
enum error_kind {
    ERR_SYSTEM = 0,
    ERR_INVALID = 1, /* invalid input or arguments */
    ERR_NOT_FOUND = 2,
    ERR_CONFLICT = 3,     /* the current state does not allow the operation */
    ERR_TRANSIENT = 4,    /* trying again may work */
    ERR_NO_SPACE = 5,     /* a full disk or quota */
    ERR_DENIED = 6,       /* a server refused the request */
    ERR_INTERRUPTED = 7,  /* by Ctrl-C */
    ERR_DAMAGED = 8,      /* a run's stored state is corrupt */
    ERR_UNRESPONSIVE = 9, /* a run's coordinator exists but does not answer */
};
#define ERROR_KIND_COUNT (ERR_UNRESPONSIVE + 1)

struct error {
    enum error_kind kind;
    char message[2048]; /* may quote users' text, so escape it before it reaches a terminal */
};

/* The functions behind the macros below. Their arguments may point into `err`, for example to
 * quote its current message. */
PRINTF(3) void error_record(struct error *err, enum error_kind kind, const char *format, ...);
PRINTF(3) void error_record_errno(struct error *err, int errnum, const char *format, ...);
PRINTF(2) void error_prefix(struct error *err, const char *format, ...);

/* These are macros so that the compiler and the analyser can see that each evaluates to -1. */

/* error_set(err, kind, format, ...) */
#define error_set(...) (error_record(__VA_ARGS__), -1)
/* error_errno(err, errnum, format, ...) appends strerror() and derives the kind from errnum. */
#define error_errno(...) (error_record_errno(__VA_ARGS__), -1)
/* error_wrap(err, format, ...) prefixes the message with "CONTEXT: " and keeps the kind. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), -1)

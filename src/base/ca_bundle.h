/* The certificate authorities that this machine trusts. */
#pragma once

/* The file that holds them: SSL_CERT_FILE, or else wherever this distribution keeps it. A bundled
 * libcurl knows only Debian's place. NULL if there is none. */
const char *ca_bundle_file(void);

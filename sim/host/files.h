/* Reads and writes users' files. A wrong path is bad input; a failing disk is STATUS_ENVIRONMENT.
 */
#ifndef SIM_HOST_FILES_H
#define SIM_HOST_FILES_H

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/vector.h"

struct file_form {
    const char *utf16; /* Its name for iconv; null for UTF-8. */
    bool has_bom;
};

/* Reads a text file, or standard input for "-", as UTF-8 with no BOM, followed by a NUL. UTF-16
 * with a BOM is converted; other encodings and NUL bytes are refused with line and column. Every
 * line ending becomes a line feed. */
enum status file_read_text(const char *path, size_t max_bytes, struct arena *arena,
                           struct text *text, struct error *error);
/* The same, but line endings stay as they are, so that file_encode() can give back the file. */
enum status file_read_exact(const char *path, size_t max_bytes, struct arena *arena,
                            struct text *text, struct file_form *form, struct error *error);
void file_encode(struct buffer *out, struct text text, struct file_form form);
/* The bytes as they are, followed by a NUL. */
enum status file_read_bytes(const char *path, size_t max_bytes, struct arena *arena,
                            struct text *bytes, struct error *error);
bool file_holds(const char *path, struct text contents);

/* Replaces the file, or leaves it as it was. It keeps its permissions, and a link stays a link. */
enum status file_write(const char *path, struct text contents, struct error *error);
/* The same, unless the file no longer holds the bytes `old`. */
enum status file_update(const char *path, struct text old, struct text new, struct error *error);
/* Adds all of `contents`, or none. Makes the file if need be. */
enum status file_append(const char *path, struct text contents, struct error *error);
/* Makes a folder and its parents, unless they exist. */
enum status folder_make(const char *path, struct error *error);

struct paths {
    VECTOR(const char *) list;
};

bool path_is_folder(const char *path);
/* Adds the files under `folder` whose names end in `suffix`, in either letter case. They are sorted
 * bytewise, and hidden files are skipped. */
enum status folder_list(const char *folder, const char *suffix, struct arena *arena,
                        struct paths *paths, struct error *error);

/* "cannot ACTION: the cause in errno", with the path as the error's file. */
enum status file_error(struct error *error, const char *action, const char *path);

#endif

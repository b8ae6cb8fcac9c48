/* CSV as databases and spreadsheets write it. libcsv cuts the cells; this file finds the separator
 * and the header, and counts lines. */
#include <csv.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "sim/data/tables/reading.h"

enum { OPENING_BYTES = 256 << 10, MOST_TITLE_LINES = 30, CELL_STEP_BYTES = 16 << 10 };

struct span {
    size_t start, size;
    bool is_bare_empty;
};

struct csv {
    struct reading *reading;
    struct input *input;
    struct csv_parser parser;
    struct buffer bytes; /* Of the cells of the record in hand. */
    VECTOR(struct span) cells;
    bool has_record;
    column_list columns; /* By position. Null where the header's cell is empty. */
};

static void take_cell(void *bytes, size_t size, void *state)
{
    struct csv *csv = state;
    vector_push(&csv->cells, (struct span){csv->bytes.size, size, !bytes});
    buffer_append(&csv->bytes, (struct text){bytes, size});
}

static void end_record(int terminator, void *state)
{
    (void)terminator;
    ((struct csv *)state)->has_record = true;
}

static struct text cell_at(struct csv *csv, size_t index)
{
    struct span span = csv->cells.items[index];
    return text_slice(buffer_text(&csv->bytes), span.start, span.start + span.size);
}

static void drop_record(struct csv *csv)
{
    csv->bytes.size = csv->cells.count = 0;
    csv->has_record = false;
}

static int is_space(unsigned char byte) { return byte == ' '; }

static int is_never_space(unsigned char byte)
{
    (void)byte;
    return 0;
}

static void restart(struct csv *csv, char separator, unsigned char options, bool trims)
{
    csv_free(&csv->parser);
    csv_init(&csv->parser, options | CSV_EMPTY_IS_NULL);
    csv_set_delim(&csv->parser, (unsigned char)separator);
    csv_set_space_func(&csv->parser, trims ? is_space : is_never_space);
    csv_set_blk_size(&csv->parser, CELL_STEP_BYTES);
    drop_record(csv);
}

static bool feed(struct csv *csv, struct text bytes)
{
    size_t taken = csv_parse(&csv->parser, bytes.data, bytes.size, take_cell, end_record, csv);
    if (csv_error(&csv->parser) == CSV_ENOMEM) memory_exhausted();
    return taken == bytes.size;
}

/* With its LF, CRLF or CR; or all of the text. */
static struct text first_line(struct text text)
{
    REQUIRE(text.data);
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r') size++;
    size += text_starts_with(text_slice(text, size, text.size), TEXT("\r\n"));
    return text_slice(text, 0, min_size(size + 1, text.size));
}

struct header {
    char separator;
    size_t offset;
    int64_t line;
    size_t names;
    bool has_key;
};

/* A title has fewer cells than the header below it. So the header is the first line that names the
 * key and has more cells than any above, or else the first line with the most cells. */
static struct header find_header(struct csv *csv, struct text opening, char separator)
{
    struct header best = {separator, .line = 1}, next = best;
    restart(csv, separator, 0, true);
    size_t offset = 0;
    for (int64_t line = 1; line <= MOST_TITLE_LINES && offset < opening.size && !best.has_key;) {
        struct text text = first_line(text_slice(opening, offset, opening.size));
        feed(csv, text);
        offset += text.size;
        line++;
        if (offset == opening.size) csv_fini(&csv->parser, take_cell, end_record, csv);
        if (!csv->has_record && (csv->cells.count || csv->parser.quoted)) continue;
        for (size_t i = 0; i < csv->cells.count; i++) {
            next.names += cell_at(csv, i).size > 0;
            next.has_key |= reading_names_key(csv->reading, text_without_blanks(cell_at(csv, i)));
        }
        if (next.names > best.names || (next.has_key && best.names == 1)) best = next;
        next = (struct header){separator, offset, line, 0, false};
        drop_record(csv);
    }
    return best;
}

static enum status skip_to_header(struct csv *csv)
{
    struct input *input = csv->input;
    enum status status = input_follow_mark(input);
    if (status == STATUS_OK) status = input_fill(input, OPENING_BYTES);
    if (status != STATUS_OK) return status;
    if (text_starts_with(input_held(input), TEXT("\xef\xbb\xbf"))) input_consume(input, 3);

    struct header best = {',', .line = 1};
    for (const char *separator = ",;\t|"; *separator; separator++) {
        struct header header = find_header(csv, input_held(input), *separator);
        if (header.has_key != best.has_key ? header.has_key : header.names > best.names)
            best = header;
    }
    input_consume(input, best.offset);
    csv->reading->line = best.line;
    csv->reading->table->separator = best.separator;

    /* Blanks belong to a value, as Postgres has it, unless the header is typed as `id, name`. */
    struct text line = first_line(input_held(input));
    bool trims = false;
    for (size_t i = 1; i < line.size; i++)
        trims |= (line.data[i - 1] == best.separator && line.data[i] == ' ') ||
                 (line.data[i - 1] == ' ' && line.data[i] == best.separator);
    csv->reading->table->quotes_header = text_starts_with(line, TEXT("\""));
    restart(csv, best.separator, CSV_STRICT | CSV_STRICT_FINI, trims);
    return STATUS_OK;
}

static enum status take_header(struct csv *csv)
{
    struct reading *reading = csv->reading;
    for (size_t i = 0; i < csv->cells.count; i++) {
        struct text name = text_without_blanks(cell_at(csv, i));
        struct column *column = NULL;
        enum status status = name.size ? reading_column(reading, name, &column) : STATUS_OK;
        if (status != STATUS_OK) return status;
        for (size_t k = 0; column && k < i; k++)
            if (csv->columns.items[k] == column)
                return reading_reject(reading, "columns %zu and %zu have the same name", k + 1,
                                      i + 1);
        vector_push(&csv->columns, column);
    }
    return reading->visitor ? STATUS_OK : reading_find_keys(reading);
}

/* Spreadsheets write empty rows, and files that were joined repeat their header. */
static bool holds_no_row(struct csv *csv)
{
    bool is_empty = true, is_header = csv->cells.count == csv->columns.count;
    for (size_t i = 0; i < csv->cells.count && (is_empty || is_header); i++) {
        struct text cell = text_without_blanks(cell_at(csv, i));
        if (text_starts_with(cell, TEXT("\xef\xbb\xbf"))) cell = text_slice(cell, 3, cell.size);
        is_empty &= cell.size == 0;
        const struct column *column = is_header ? csv->columns.items[i] : NULL;
        is_header &= text_equal(cell, column ? column->name : TEXT(""));
    }
    bool ends_copy = csv->cells.count == 1 && text_is(cell_at(csv, 0), "\\.");
    return is_empty || ends_copy || (is_header && csv->columns.count > 1);
}

static enum status take_row(struct csv *csv)
{
    struct reading *reading = csv->reading;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < max_size(csv->cells.count, csv->columns.count); i++) {
        struct column *column = i < csv->columns.count ? csv->columns.items[i] : NULL;
        bool is_there = i < csv->cells.count;
        if (!column && (!is_there || !text_without_blanks(cell_at(csv, i)).size)) continue;
        if (!is_there || i >= csv->columns.count)
            return reading_reject(reading, "this row has %zu cell%s, but the header has %zu",
                                  csv->cells.count, plural((int64_t)csv->cells.count),
                                  csv->columns.count);
        if (!column)
            return reading_reject(reading, "column %zu has a value, but no name in the header",
                                  i + 1);
        bool is_null = csv->cells.items[i].is_bare_empty;
        reading->table->has_bare_empty |= is_null;
        status =
            reading_cell(reading, column, is_null ? item_null() : item_string(cell_at(csv, i)));
        if (status != STATUS_OK) return status;
        if (column_holds_total(column))
            return reading_reject(reading, "this looks like a row of totals: remove it");
    }
    return reading_end_row(reading);
}

static enum status take_record(struct csv *csv)
{
    enum status status = STATUS_OK;
    if (!holds_no_row(csv)) status = csv->columns.count ? take_row(csv) : take_header(csv);
    drop_record(csv);
    return status;
}

/* libcsv gets one line at a time, so at most one record ends in each call. */
static enum status read_records(void *argument)
{
    struct csv *csv = argument;
    struct reading *reading = csv->reading;
    enum status status = skip_to_header(csv);
    size_t record_bytes = 0;
    for (int64_t line = reading->line; status == STATUS_OK;) {
        status = input_fill(csv->input, 2);
        struct text held = input_held(csv->input), text = first_line(held);
        if (status != STATUS_OK || !text.size) break;
        /* A CR at the end of a block waits for the LF that may follow. */
        text.size -= text.size == held.size && text.size > 1 && text.data[text.size - 1] == '\r';
        if (memchr(text.data, '\0', text.size))
            return reading_reject(reading, "a NUL byte: this is not text, or is UTF-16 without a "
                                           "byte order mark; save the file as CSV in UTF-8");
        if (!feed(csv, text))
            return reading_reject(reading, "a quote is out of place in this row: a cell that "
                                           "holds one must be quoted, with that quote doubled");
        record_bytes += text.size;
        if (record_bytes > TABLE_ROW_MAX_BYTES || csv->cells.count > UINT16_MAX)
            return reading_reject(reading, "this row has over %d MiB or %d cells",
                                  TABLE_ROW_MAX_BYTES >> 20, UINT16_MAX);
        bool ends_line = strchr("\r\n", text.data[text.size - 1]);
        input_consume(csv->input, text.size);
        line += ends_line;
        if (!ends_line || (!csv->has_record && csv->parser.quoted)) continue;
        status = take_record(csv);
        reading->line = line;
        record_bytes = 0;
    }
    if (status != STATUS_OK) return status;
    if (csv_fini(&csv->parser, take_cell, end_record, csv) != 0)
        return reading_reject(reading, "a quote opens in this row and is never closed");
    status = take_record(csv);
    if (status != STATUS_OK || csv->columns.count) return status;
    reading->line = 1;
    return reading_reject(reading, "the file is empty: it needs a header that names the columns");
}

enum status read_csv_rows(struct reading *reading, struct input *input)
{
    struct csv csv = {.reading = reading, .input = input};
    enum status status = memory_guard(read_records, &csv, reading->error);
    csv_free(&csv.parser);
    buffer_free(&csv.bytes);
    vector_free(&csv.cells);
    vector_free(&csv.columns);
    return status;
}

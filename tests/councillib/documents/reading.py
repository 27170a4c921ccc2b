from councillib.documents.files import read_uploads


def read(name, data):
    return read_uploads([(name, data)])


def text_of(name, data):
    return read(name, data).sources[0].text


def names_in(reading):
    return [source.name for source in reading.sources]

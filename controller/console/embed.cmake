# cmake -DTOP=folder -DFILES=a;b -DOUTPUT=file.c -P embed.cmake
# Writes the table that assets.h declares.
set(rows "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${TOP} ${file})
  string(REGEX REPLACE "^controller/" "" path ${path})
  file(SHA1 ${file} hash)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "{\"/${path}\", \"\\\"${hash}\\\"\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"console/assets.h\"\n\nconst struct asset ASSETS[] = {\n${rows}{0}};\n")

<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1">
<context>
    <name>Garden</name>
    <message numerus="yes">
        <source>%n plant(s) in %1</source>
        <translation type="unfinished">
            <numerusform></numerusform>
        </translation>
    </message>
    <message>
        <source>&amp;Water the %L1 plants</source>
        <translation type="unfinished"></translation>
    </message>
</context>
</TS>

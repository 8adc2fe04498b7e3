# A raw line of a diff, in a form that a model's tools show whole: they refuse a file that has control characters,
# and cut long lines short. Control characters become their pictures, such as ␀, and ↪ continues a line.
explode
| map(if . < 32 and . != 9 then . + 9216 else . end)
| .[:1000], (range(1000; length; 1000) as $at | [8618] + .[$at:$at + 1000])
| implode

<tool id="escore_benchmark" name="E-score benchmark" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>against BLOSUM on your own alignments</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="about" operation="operation_2424"/>
    <command detect_errors="exit_code"><![CDATA[
        @PREPARE@
        #set links = []
        #for $number, $reference in enumerate($references)
            #set name = str($reference._element_identifier or $reference.unsanitized.name).replace('/', '%2F').strip('.')[:60] or 'family'
            #silent links.append(shlex.quote('%d/%s' % ($number + 1, $name)))
            mkdir ${number + 1} && ln -s '$reference' $links[-1] &&
        #end for
        escore benchmark ${' '.join($links)}
            #for $name in str($matrix).split(',')
                --matrix '$name'
            #end for
            #for $name in str($scoring).split(',')
                --scoring '$name'
            #end for
            --ends '$advanced.ends'
            --pairs '$advanced.pairs'
            --seed '$advanced.seed'
            --plot picture.png
            --model "\$model"
            @HARDWARE@
            --output table.tsv
    ]]></command>
    <inputs>
        <param name="references" type="data" format="fasta,clustal,stockholm" multiple="true" label="Reference alignments" help="One family to a dataset."/>
        <expand macro="vectors"/>
        <param argument="--scoring" type="select" multiple="true" optional="false" label="E-scores to try">
            <option value="tuned" selected="true">Tuned</option>
            <option value="cosine" selected="true">Plain cosine, as in the E-score paper</option>
        </param>
        <param argument="--matrix" type="select" multiple="true" optional="false" label="Matrices to try" help="The others are compared with the first.">
            <option value="BLOSUM45" selected="true">BLOSUM45</option>
            <option value="BLOSUM50">BLOSUM50</option>
            <option value="BLOSUM62">BLOSUM62</option>
            <option value="BLOSUM80">BLOSUM80</option>
            <option value="BLOSUM90">BLOSUM90</option>
        </param>
        <expand macro="advanced">
            <param argument="--ends" type="select" label="Gaps at the ends are">
                <option value="free" selected="true">Free</option>
                <option value="penalised">Penalised</option>
            </param>
            <param argument="--pairs" type="integer" min="1" value="1000" label="Most pairs to sample from a family"/>
            <param argument="--seed" type="integer" min="0" value="0" label="Seed for sampling"/>
        </expand>
    </inputs>
    <outputs>
        <data name="table" format="tabular" from_work_dir="table.tsv" label="${tool.name} on ${on_string}: table">
            <expand macro="columns" names="family,columns,pairs,method,metric,mean,wins,ties,losses,p_value"/>
        </data>
        <data name="picture" format="png" from_work_dir="picture.png" label="${tool.name} on ${on_string}: picture"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="references" value="reference.fa,pair_a.fa"/>
            <expand macro="test_model"/>
            <output name="table" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="55"/>
                    <has_text_matching expression="\nreference.fa\t\d+\t15\tesm2-8m tuned\tsp\t0\.9"/>
                </assert_contents>
            </output>
            <expand macro="test_picture"/>
        </test>
    </tests>
    <help><![CDATA[
Takes pairs of sequences from alignments that you trust, aligns them afresh by E-score and by
BLOSUM, and measures which comes closer.

**Example**, a row of the table, with made-up numbers::

    family  columns  pairs  method           metric  mean  wins  ties  losses  p_value
    kinase  310      1000   esm2-650m tuned  d_pos   0.21  0.93  0.02  0.05    1e-150

**Reading the result.** For the five distances lower is better, and for *sp* higher is. *wins*,
*ties* and *losses* are the shares of pairs in which the method beats, equals or trails the first
matrix, and *p_value* is from Wilcoxon's test. The family *all* pools every pair.
    ]]></help>
    <expand macro="citations"/>
</tool>
